// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/results/result_view.h"

#include "core/base/atomic_output.h"
#include "core/base/units.h"
#include "core/job/pdf_export.h"
#include "core/report/cells.h"
#include "core/report/csv.h"
#include "ui/export/saving.h"
#include "ui/results/chart_grid.h"
#include "ui/results/data_pane.h"
#include "ui/runs/field_names.h"
#include "ui/runs/offers.h"
#include "ui/runs/wording.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

#include <QProgressBar>
#include <QScrollBar>
#include <QTimer>

namespace tensorbench::ui {

ResultView::ResultView(const Catalog& catalog, Notice& outcome)
    : m_catalog(catalog),
      m_outcome(outcome),
      m_header(makeRow(nullptr, 0, 2)),
      m_caption(new ElidedLabel({}, "small")),
      m_busy(new QProgressBar),
      m_note(new ElidedLabel({}, "note")),
      m_answer(makeParagraph({}, "heading")),
      m_error(new Notice(false)),
      m_warnings(new Notice(false)),
      m_nextSteps(new WrapLayout(6)),
      m_headlines(new WrapLayout(10, 138)),
      m_charts(new ChartGrid(outcome)),
      m_data(new DataPane(catalog, outcome))
{
    m_header->setContentsMargins(20, 8, 12, 2);
    m_busy->setRange(0, 0);
    m_busy->setTextVisible(false);
    m_busy->setFixedWidth(48);
    QHBoxLayout* state = makeRow(nullptr, 0, 8);
    state->addWidget(m_caption, 1);
    state->addWidget(m_busy);
    state->addWidget(m_note, 1);
    m_header->addLayout(state, 1);
    const auto addExport = [&](const QString& title, const QString& help, Format format) {
        m_exportButtons.push_back(makeButton(title, "quiet", [this, format] { exportAs(format); }));
        m_exportButtons.back()->setIcon(lineIcon("download"));
        describe(m_exportButtons.back(), "Export " + title, help);
        m_header->addWidget(m_exportButtons.back());
    };
    addExport("PDF", "Export the answer, assumptions, plots and short tables as a PDF.", Format::Pdf);
    addExport("CSV", "Export each table as a CSV file.", Format::Csv);
    addExport("Report", "Save the whole report as JSON, which opens here again.", Format::Report);

    m_answer->setObjectName("answer");
    auto* page = new QWidget;
    QVBoxLayout* body = makeColumn(page, 0, 12);
    body->setContentsMargins(20, 0, 14, 16);
    body->addWidget(m_answer);
    body->addWidget(m_error);
    body->addLayout(m_nextSteps);
    body->addLayout(m_headlines);
    body->addWidget(m_warnings);
    body->addWidget(m_charts);
    body->addWidget(m_data, 1);
    body->addStretch();
    m_scroll = makeScrollArea(page);
    // A bar that came and went would have every chart drawn again at another width.
    m_scroll->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    QScrollBar* bar = m_scroll->verticalScrollBar();
    bar->setEnabled(false);
    connect(bar, &QScrollBar::rangeChanged, bar, [bar](int, int maximum) { bar->setEnabled(maximum > 0); });
    QVBoxLayout* column = makeColumn(this, 0, 0);
    column->addLayout(m_header);
    column->addWidget(m_scroll);
    setFreshness({});

    connect(m_charts, &ChartGrid::rerunRequested, this, &ResultView::rerunRequested);
    connect(m_charts, &ChartGrid::toolRequested, this,
            [this](const std::string& tool, const Json& parameters) {
                emit offerChosen({"", tool, parameters});
            });
    connect(m_charts, &ChartGrid::rowPicked, m_data, &DataPane::markRow);
    connect(m_data, &DataPane::rowPicked, this,
            [this](const std::string& table, int row) { m_charts->markRow(table, row); });
}

void ResultView::display(const RunPointer& run)
{
    if (m_run)
        m_run->disconnect(this);
    m_run = run;
    connect(m_run.get(), &Run::changed, this, &ResultView::refresh);
    refresh();
}

void ResultView::revealNewChart()
{
    // The card has no place until the layout has run.
    if (QWidget* card = m_charts->newestCard())
        QTimer::singleShot(50, card, [this, card] { m_scroll->ensureWidgetVisible(card, 0, 12); });
}

void ResultView::addButton(QPushButton* button)
{
    m_header->insertWidget(1, button);
}

void ResultView::addNextStep(QPushButton* button)
{
    m_nextSteps->addWidget(button);
}

void ResultView::setFreshness(const Freshness& freshness)
{
    m_note->setText(freshness.note);
    m_note->setVisible(!freshness.note.isEmpty());
    m_caption->setVisible(freshness.note.isEmpty());
    m_busy->setVisible(freshness.isBusy);
    m_isStale = freshness.isStale;
    m_answer->setDisabled(m_isStale);
    for (const Tile& tile : m_tiles)
        tile.frame->setDisabled(m_isStale);
    for (QPushButton* button : m_offerButtons)
        button->setDisabled(m_isStale);
}

QString ResultView::caption() const
{
    const Report& report = m_run->report();
    QStringList parts{runTitle(m_catalog, report)};
    if (m_run->isPreview()) {
        parts = {"Preview", "follows the form as you edit it"};
    } else if (m_run->isDone()) {
        parts << (report.status == Status::Ok ? "" : outcomeText(report.status)) << startedText(report);
        if (report.seconds > 0)
            parts << "took " + toQt(formatSeconds(report.seconds));
    } else if (m_run->stage() != Run::Stage::Waiting) {
        parts << "running";
    }
    for (const char* key : {"device", "target"})
        parts << toQt(exactCell(report.environment.value(key, Json())));
    parts.removeAll(QString(""));
    return parts.join("  ·  ");
}

QString ResultView::answer() const
{
    const Report& report = m_run->report();
    if (!report.answer.empty())
        return withFieldNames(m_catalog, report, report.answer);
    if (m_run->stage() == Run::Stage::Waiting)
        return "Waiting for its turn…";
    // The job bar tells of a job's progress, but not of a preview's.
    if (m_run->isPreview() && !m_run->isDone() && !m_run->message().empty())
        return toQt(m_run->message()) + "…";
    if (!m_run->isDone() || (m_run->isPreview() && report.status == Status::Cancelled))
        return "Working…";
    if (report.status == Status::BadInput)
        return "This input cannot be used.";
    return report.status == Status::Failed ? "The run failed." : outcomeText(report.status) + ".";
}

void ResultView::refresh()
{
    const Report& report = m_run->report();
    m_caption->setText(caption());
    m_answer->setText(boundedText(answer(), 4000));
    // Room is kept for the answer to come, so that it does not move the charts from under the pointer.
    const bool awaitsAnswer = !m_run->isDone() && report.answer.empty() && !report.charts.empty();
    m_answer->setMinimumHeight(awaitsAnswer ? 3 * m_answer->fontMetrics().lineSpacing() : 0);
    const bool isCutShort = m_run->isDone() && !m_run->isPreview() &&
                            (report.status == Status::Cancelled || report.status == Status::Running);
    if (isCutShort && report.error.empty())
        m_error->mirror(Notice::Tone::Info,
                        "This run was stopped before its end. What it had found is kept.");
    else
        m_error->mirror(m_run->isPreview() ? Notice::Tone::Warning : Notice::Tone::Error,
                        withFieldNames(m_catalog, report, report.error).trimmed());

    constexpr std::size_t mostWarnings = 20;
    QStringList warnings;
    for (std::size_t index = 0; index < std::min(report.warnings.size(), mostWarnings); ++index)
        warnings << withFieldNames(m_catalog, report, report.warnings[index]);
    if (report.warnings.size() > mostWarnings)
        warnings << QString("A saved report has %1 more.").arg(report.warnings.size() - mostWarnings);
    if (const QString omissions = omissionsText(report); !omissions.isEmpty())
        warnings << omissions;
    m_warnings->mirror(Notice::Tone::Warning, warnings.join('\n'));

    refreshOffers();
    refreshHeadlines();
    m_charts->display(*m_run);
    m_data->display(m_run);
    m_data->setVisible(!report.tables.empty() || !report.text.empty() || !report.log.empty() ||
                       !report.summary.empty());
    for (QPushButton* button : m_exportButtons)
        button->setEnabled(canExport());
}

void ResultView::refreshOffers()
{
    constexpr qsizetype longestTitle = 100;
    const Report& report = m_run->report();
    const auto offers = partsShown(report.offers);
    const auto whole = [](const Offer& offer) { return std::tie(offer.title, offer.tool, offer.parameters); };
    if (std::ranges::equal(offers, m_offers, {}, whole, whole))
        return;
    m_offers.assign(offers.begin(), offers.end());
    for (QPushButton* button : std::exchange(m_offerButtons, {})) {
        button->hide();
        button->deleteLater();
    }
    for (const Offer& offer : offers) {
        const QString title = boundedText(toQt(offer.title).simplified(), longestTitle);
        QPushButton* button = makeButton(title, "offer", [this, offer] { emit offerChosen(offer); });
        const Manifest* other = m_catalog.find(offer.tool);
        button->setIcon(lineIcon(other ? other->icon : "right", &Theme::accent));
        button->setDisabled(m_isStale);
        describe(button, title, offerDetails(m_catalog, report, offer));
        m_nextSteps->addWidget(button);
        m_offerButtons.push_back(button);
    }
}

void ResultView::refreshHeadlines()
{
    const Report& report = m_run->report();
    while (m_tiles.size() < partsShown(report.headlines).size()) {
        const Tile tile{makeFrame("card"), new ElidedLabel({}, "figure"), makeLabel({}, "small")};
        tile.title->setWordWrap(true);
        QVBoxLayout* column = makeColumn(tile.frame, 0, 1);
        column->setContentsMargins(12, 9, 8, 9);
        column->addWidget(tile.value);
        column->addWidget(tile.title, 1, Qt::AlignTop);
        m_headlines->addWidget(tile.frame);
        m_tiles.push_back(tile);
    }
    for (std::size_t index = 0; index < m_tiles.size(); ++index) {
        const Tile& tile = m_tiles[index];
        tile.frame->setVisible(index < report.headlines.size());
        if (index >= report.headlines.size())
            continue;
        const Column& column = report.headlines[index];
        const Fact figure = headlineFact(report, column);
        tile.value->setText(toQt(figure.value));
        tile.title->setText(toQt(figure.name));
        describe(tile.frame, toQt(figure.name),
                 toQt(exactCell(report.summary.value(column.name, Json())) + " " + column.unit));
    }
}

void ResultView::exportAs(Format format)
{
    using Kind = PathQuestion::Kind;
    if (!canExport())
        return;
    const auto report = m_run->sharedReport();
    const QString title = runTitle(m_catalog, *report);
    if (format == Format::Pdf || format == Format::FullPdf) {
        const PdfTables tables = format == Format::Pdf ? PdfTables::Short : PdfTables::Full;
        askAndSave(
            m_outcome, {Kind::SaveFile, "Export PDF", fileNameFor(title, "pdf")},
            [catalog = m_catalog, report, tables](const std::filesystem::path& path) {
                writePdf(reportWithFieldNames(catalog, *report), path, tables);
            },
            "pdf");
    } else if (format == Format::Csv) {
        askAndSave(
            m_outcome, {Kind::SaveFile, "Export CSV: name a folder for the tables", fileNameFor(title, "")},
            [report, job = m_run->request()](const std::filesystem::path& path) {
                writeCsvFolder(*report, path, filesReadBy({job}), false);
            },
            "csv");
    } else {
        askAndSave(
            m_outcome, {Kind::SaveFile, "Save the report", fileNameFor(title, "json")},
            [report](const std::filesystem::path& path) { writeFileAtomically(path, reportToJson(*report)); },
            "report");
    }
}

} // namespace tensorbench::ui
