"""From the stored explanations to what they have in common. None of this runs a model."""
