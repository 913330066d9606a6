tensorbench_library(overfit TORCH
    SOURCES
        character_text.cpp dependence_checks.cpp diagnosis.cpp gradient_check.cpp language_checks.cpp
        reference_model.cpp run_checks.cpp subject.cpp training.cpp wiring_checks.cpp
    LINK networks)
