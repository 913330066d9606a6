tensorbench_library(ui QT
    SOURCES
        application.cpp
        charts/axes_chart.cpp
        charts/boxed_chart.cpp
        charts/canvas.cpp
        charts/chart_options.cpp
        charts/chart_view.cpp
        charts/checklist_chart.cpp
        charts/flame_chart.cpp
        charts/flame_tree.cpp
        charts/path_tree_model.cpp
        charts/plot.cpp
        charts/series.cpp
        charts/series_plotter.cpp
        charts/ticks.cpp
        charts/tokens_chart.cpp
        charts/tree_chart.cpp
        export/chart_pictures.cpp
        export/page_flow.cpp
        export/pdf_file.cpp
        export/report_pdf.cpp
        export/saving.cpp
        forms/field.cpp
        forms/grid_field.cpp
        forms/parameter_form.cpp
        main_window.cpp
        pages/file_opener.cpp
        pages/history_list.cpp
        pages/history_page.cpp
        pages/job_bar.cpp
        pages/page.cpp
        pages/routing.cpp
        pages/start_page.cpp
        pages/target_chooser.cpp
        pages/tool_panel.cpp
        pages/workspace.cpp
        results/chart_card.cpp
        results/chart_grid.cpp
        results/data_pane.cpp
        results/result_view.cpp
        results/table_model.cpp
        results/table_view.cpp
        runs/comparison.cpp
        runs/history.cpp
        runs/job_queue.cpp
        runs/previewer.cpp
        runs/recorder.cpp
        runs/run.cpp
        runs/runner.cpp
        runs/wording.cpp
        support/background.cpp
        support/file_dialogs.cpp
        support/icons.cpp
        support/notice.cpp
        support/settings.cpp
        support/style_sheet.cpp
        support/theme.cpp
        support/widgets.cpp
        support/wrap_layout.cpp
    LINK job report QCustomPlotQt6::QCustomPlotQt6)
target_compile_definitions(ui PRIVATE QCUSTOMPLOT_USE_LIBRARY)

# Most of a file's time goes into the same Qt and JSON templates, so files are compiled in batches.
if(NOT CMAKE_UNITY_BUILD)
    set_target_properties(ui PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 14)
endif()
