tensorbench_library(report SOURCES cells.cpp csv.cpp grid.cpp report.cpp report_json.cpp text_report.cpp LINK base)
