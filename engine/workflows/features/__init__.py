"""Computing a tumour's features."""
