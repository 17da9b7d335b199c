"""The readers that Sachan and Xing compare theirs with."""
