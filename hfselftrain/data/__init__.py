"""Files and Hub data sets to examples, and examples to splits."""
