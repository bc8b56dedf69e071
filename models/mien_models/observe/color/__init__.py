"""Landmarks, Gabor features and AdaBoost measurements (Tong, Chen and Ji)."""
