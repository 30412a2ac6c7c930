"""Tables, whether they are saved as delimited text, as a workbook or as Parquet."""
