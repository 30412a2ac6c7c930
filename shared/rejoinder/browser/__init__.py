"""The edge in a browser's worker. These modules run only under Pyodide."""
