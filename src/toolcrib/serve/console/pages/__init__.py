"""A module for each page, with the forms that it sends."""
