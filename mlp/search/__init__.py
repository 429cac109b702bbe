"""From scaled rows and a grid to trained runs, a chosen setting and its model."""
