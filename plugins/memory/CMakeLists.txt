tensorbench_plugin(memory SOURCES memory.cpp snapshot_answer.cpp snapshot_tables.cpp LINK snapshots timeline_report)
