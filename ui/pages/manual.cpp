// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/manual.h"

#include "core/base/installation.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"

#include <QAction>
#include <QDesktopServices>
#include <QDir>
#include <QListWidget>
#include <QRegularExpression>
#include <QScreen>
#include <QScrollBar>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>

#include <algorithm>

namespace tensorbench::ui {
namespace {

/// Shows Markdown pages. Qt's reader gives headings no anchors, and neither spaces text nor fits pictures.
class ManualBrowser : public QTextBrowser {
public:
    ManualBrowser()
    {
        setOpenLinks(false);
        setFrameShape(QFrame::NoFrame);
        connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
            const QUrl place = source().resolved(link);
            if (place.isLocalFile() && QFileInfo(place.toLocalFile()).isFile())
                setSource(place);
            else
                QDesktopServices::openUrl(place);
        });
    }

    QVariant loadResource(int type, const QUrl& name) override
    {
        constexpr int widestPicture = 700;
        if (type != QTextDocument::ImageResource)
            return QTextBrowser::loadResource(type, name);
        QImage picture = QImage::fromData(QTextBrowser::loadResource(type, name).toByteArray())
                             .convertToFormat(QImage::Format_RGB32);
        picture.setDevicePixelRatio(devicePixelRatioF());
        return picture.scaledToWidth(qRound(widestPicture * devicePixelRatioF()), Qt::SmoothTransformation);
    }

protected:
    void doSetSource(const QUrl& page, QTextDocument::ResourceType type) override
    {
        QTextBrowser::doSetSource(page, type);
        document()->setDocumentMargin(20);
        for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
            if (auto* table = qobject_cast<QTextTable*>(frame)) {
                QTextTableFormat format = table->format();
                format.setBorderCollapse(true);
                format.setBorderBrush(theme().border);
                format.setCellPadding(5);
                table->setFormat(format);
            }
        }
        spaceBlocks();
        scrollToHeading(page.fragment());
    }

private:
    void spaceBlocks()
    {
        QTextCursor whole(document());
        whole.beginEditBlock();
        for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
            QTextCursor cursor(block);
            QTextBlockFormat format = block.blockFormat();
            if (format.hasProperty(QTextFormat::BlockCodeLanguage)) {
                format.setBackground(theme().window);
                format.setNonBreakableLines(false);
            } else if (!cursor.currentTable()) {
                const int gap = block.textList() ? 3 : 10;
                format.setTopMargin(format.headingLevel() > 1 ? 2 * gap : gap);
                format.setBottomMargin(gap);
            }
            cursor.setBlockFormat(format);
        }
        whole.endEditBlock();
    }

    void scrollToHeading(const QString& anchor)
    {
        static const QRegularExpression punctuation(R"([^\w -])");
        for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
            if (block.blockFormat().headingLevel() > 0 &&
                block.text().toLower().remove(punctuation).replace(' ', '-') == anchor) {
                setTextCursor(QTextCursor(block));
                verticalScrollBar()->setValue(verticalScrollBar()->value() + cursorRect().top());
            }
        }
    }
};

class ManualWindow : public QWidget {
public:
    explicit ManualWindow(QWidget& owner)
        : QWidget(&owner, Qt::Window),
          m_folder(QDir::cleanPath(fromPath(programFolder() / "../share/doc/tensorbench"))),
          m_contents(new QListWidget),
          m_browser(new ManualBrowser)
    {
        setObjectName("manual");
        setWindowTitle("Tensorbench manual");
        resize(QSize(1040, 780).boundedTo(screen()->availableSize() * 0.9));
        addPage("README.md");
        QStringList files = QDir(m_folder.filePath("docs")).entryList({"*.md"});
        // Without the extension, batch.md comes before batch-method.md.
        std::ranges::sort(files, {}, [](const QString& file) { return file.chopped(3); });
        for (const QString& file : files)
            addPage("docs/" + file);
        m_contents->setSpacing(1);
        m_contents->setFixedWidth(230);
        m_contents->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

        QLineEdit* search = makeSearchBox("Find on this page");
        QPushButton* back = makeButton("Back", "quiet", [this] { m_browser->backward(); });
        back->setEnabled(false);
        QHBoxLayout* header = makeRow(nullptr, 0, 8);
        header->addWidget(back);
        header->addStretch();
        header->addWidget(search);
        QVBoxLayout* column = makeColumn(nullptr, 0, 8);
        column->addLayout(header);
        column->addWidget(m_browser);
        QHBoxLayout* row = makeRow(this, 8, 8);
        row->addWidget(m_contents);
        row->addLayout(column);

        addAction("Find", QKeySequence::Find, search, [search] { search->setFocus(); });
        addAction("Close", QKeySequence::Close, this, &QWidget::close);
        connect(search, &QLineEdit::returnPressed, this, [this, search] { findNext(search->text()); });
        connect(m_browser, &QTextBrowser::backwardAvailable, back, &QWidget::setEnabled);
        connect(m_browser, &QTextBrowser::sourceChanged, this, &ManualWindow::markPage);
        connect(m_contents, &QListWidget::currentItemChanged, this, [this](const QListWidgetItem* item) {
            if (item)
                m_browser->setSource(item->data(Qt::UserRole).toUrl());
        });
    }

    void turnTo(const QString& page)
    {
        const QString file = "docs/" + page + ".md";
        if (m_contents->count() == 0)
            m_browser->setPlainText("The manual is not installed. It belongs in " + m_folder.path() + ".");
        else
            m_browser->setSource(urlOf(m_folder.exists(file) ? file : "README.md"));
    }

private:
    QUrl urlOf(const QString& file) const { return QUrl::fromLocalFile(m_folder.filePath(file)); }

    void addPage(const QString& name)
    {
        if (QFile file(m_folder.filePath(name)); file.open(QIODevice::ReadOnly)) {
            const QString title = QString::fromUtf8(file.readLine()).remove('#').remove('`').trimmed();
            auto* item = new QListWidgetItem(title, m_contents);
            item->setToolTip(plainToolTip(title));
            item->setData(Qt::UserRole, urlOf(name));
        }
    }

    void markPage(const QUrl& page)
    {
        const QSignalBlocker quiet(m_contents);
        for (int row = 0; row < m_contents->count(); ++row) {
            if (m_contents->item(row)->data(Qt::UserRole) == page.adjusted(QUrl::RemoveFragment))
                m_contents->setCurrentRow(row);
        }
    }

    void findNext(const QString& text)
    {
        if (!m_browser->find(text)) {
            m_browser->moveCursor(QTextCursor::Start);
            m_browser->find(text);
        }
    }

    QDir m_folder;
    QListWidget* m_contents;
    ManualBrowser* m_browser;
};

} // namespace

void showManual(QWidget& owner, const QString& page)
{
    auto* manual = dynamic_cast<ManualWindow*>(owner.findChild<QWidget*>("manual"));
    if (!manual)
        manual = new ManualWindow(owner);
    manual->show();
    manual->turnTo(page);
    manual->raise();
    manual->activateWindow();
}

} // namespace tensorbench::ui
