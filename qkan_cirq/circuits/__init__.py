"""From a layer's weights and inputs to compiled circuits and their angles."""
