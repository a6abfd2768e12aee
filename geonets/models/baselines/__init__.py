"""The models that a network has to beat: scikit-learn learners, CHAID, CART and published formulas."""
