"""Training a cascade as Viola and Jones did: AdaBoost over Haar-like features, stage by stage."""
