//! Generates TPC-H as Parquet, and knows its queries and answers.
