"""The kinds of recipe, one module each. `stored.KINDS` lists them."""
