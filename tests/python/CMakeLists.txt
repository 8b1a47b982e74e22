add_test(NAME Python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE_DIR:knnd>)
# On its first run it also installs NumPy, pandas, SciPy and scikit-learn.
set_tests_properties(Python PROPERTIES TIMEOUT 900)
