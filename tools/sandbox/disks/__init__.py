"""A made-up CSI driver of shared disks, which hold no data."""
