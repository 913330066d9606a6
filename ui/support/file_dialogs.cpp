// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/file_dialogs.h"

#include "ui/support/strings.h"

#include <QFileDialog>

namespace tensorbench::ui {

void askForPath(QWidget* parent, const PathQuestion& question,
                const std::function<void(const std::filesystem::path&)>& onChosen)
{
    auto* dialog = new QFileDialog(parent->window(), question.title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    if (question.kind == PathQuestion::Kind::SaveFile) {
        dialog->setAcceptMode(QFileDialog::AcceptSave);
        dialog->setDefaultSuffix(QFileInfo(question.suggestion).suffix());
    } else {
        const bool folder = question.kind == PathQuestion::Kind::Folder;
        dialog->setFileMode(folder ? QFileDialog::Directory : QFileDialog::ExistingFile);
        dialog->setOption(QFileDialog::ShowDirsOnly, folder);
    }
    dialog->selectFile(question.suggestion);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [onChosen](const QString& path) { onChosen(toPath(path)); });
    dialog->open();
}

} // namespace tensorbench::ui
