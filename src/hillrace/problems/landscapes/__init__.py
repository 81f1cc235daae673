"""Gallagher and Yuan's max-set-of-Gaussians landscapes (IEEE Trans. Evol. Comput. 10(5), 2006)."""
