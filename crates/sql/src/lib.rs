//! Spark SQL text to a DataFusion plan or a command.
