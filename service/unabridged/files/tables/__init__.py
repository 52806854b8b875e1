"""Tables from any format, as lines of cells with tabs between them."""
