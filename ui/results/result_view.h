// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "ui/runs/run.h"

#include <QWidget>

class QHBoxLayout;
class QLabel;
class QProgressBar;
class QPushButton;
class QScrollArea;

namespace tensorbench::ui {

class ChartGrid;
class DataPane;
class Notice;
class WrapLayout;

/// Any run, live or saved: its answer, headline figures, charts and tables.
class ResultView : public QWidget {
    Q_OBJECT

public:
    enum class Format { Pdf, FullPdf, Csv, Report };
    /// How the result stands to the form beside it.
    struct Freshness {
        QString note{}; ///< Shown in place of the caption.
        bool isStale = false;
        bool isBusy = false;
    };

    /// The outcome of an export is posted on the notice.
    ResultView(const Catalog& catalog, Notice& outcome);

    /// Follows the run from now on.
    void display(const RunPointer& run);
    const RunPointer& run() const { return m_run; }
    /// Scrolls to the chart that the run has and the one before it had not.
    void revealNewChart();
    /// Puts a button before those for export.
    void addButton(QPushButton* button);
    /// Puts a button under the answer, before the report's offers.
    void addNextStep(QPushButton* button);
    /// A stale result is greyed, and its offers cannot be taken.
    void setFreshness(const Freshness& freshness);
    bool canExport() const { return m_run && m_run->isDone(); }
    void exportAs(Format format);

signals:
    void rerunRequested(const tensorbench::Json& parameters);
    void offerChosen(const tensorbench::Offer& offer);

private:
    struct Tile {
        QWidget* frame;
        QLabel* value;
        QLabel* title;
    };

    void refresh();
    void refreshHeadlines();
    void refreshOffers();
    QString caption() const;
    QString answer() const;

    const Catalog& m_catalog;
    Notice& m_outcome;
    RunPointer m_run;
    QHBoxLayout* m_header;
    QLabel* m_caption;
    QProgressBar* m_busy;
    QLabel* m_note;
    bool m_isStale = false;
    std::vector<QPushButton*> m_exportButtons;
    QScrollArea* m_scroll;
    QLabel* m_answer;
    Notice* m_error;
    Notice* m_warnings;
    WrapLayout* m_nextSteps;
    std::vector<Offer> m_offers;
    std::vector<QPushButton*> m_offerButtons;
    WrapLayout* m_headlines;
    std::vector<Tile> m_tiles;
    ChartGrid* m_charts;
    DataPane* m_data;
};

} // namespace tensorbench::ui
