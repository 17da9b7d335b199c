"""The attentive reader: ranks the candidate sentences of a passage."""
