"""Gallagher and Yuan (2006), "A general-purpose tunable landscape generator", IEEE Trans. Evol. Comput. 10(5)."""
