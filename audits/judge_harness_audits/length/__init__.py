"""Raw and length-controlled (LC) win rates, after Dubois et al., arXiv 2404.04475."""
