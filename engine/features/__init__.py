"""Numbers that describe a tumour: radiomics, wavelet co-occurrence and complex networks."""
