"""Why a model decided as it did: features are taken away, and the effect is measured."""
