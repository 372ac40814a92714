"""Every file format that swaylens reads or writes."""
