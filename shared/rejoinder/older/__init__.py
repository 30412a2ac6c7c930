"""Converts what earlier versions stored to today's form, at the point where it is read.

    Format  Version  What sets it apart
    1       0.2      ONNX encoders, no tool schema, and one document for all of a store's edits
    2       0.3      Rules as lists, and thresholds where later formats have a scorer
    3       0.4      A scorer with fewer features, and corrections that may hold private values
    4       0.5      As format 3, with a sentence model and the need "no_result"
    5       0.6      Uncompressed tokenizers and token tables, which today's code reads as they are

The code that decodes a stored value passes it through a function here, which returns a value of
today's format unchanged. Only this package and `rejoinder_server/older.py` know the differences.
"""
