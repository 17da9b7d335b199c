"""The one owner of a run folder: its layout, formats and stages."""
