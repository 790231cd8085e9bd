// Package analytics runs the real dbt and Superset on the embedded engine, in the dialect spark. It needs Python; run
// it with `make interop RUN='TestInterop(Dbt|Superset)'`.
//
// Start reading at dbt_test.go. A tool's program in testdata prints a line "@step: outcome" for each thing that it
// sees, and the text files beside it have what these must be. Those named *_on_spark.txt were printed by the same
// programs on real Spark, which would take minutes in every run. To record one again, run its program as its first
// line says, with the tool's folder from integration/tools/tools.mk as PYTHONPATH.
package analytics
