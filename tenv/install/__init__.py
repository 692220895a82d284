"""Download, verify and unpack a release."""
