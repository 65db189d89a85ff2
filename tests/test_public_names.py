import scenecol


def test_each_public_name_is_a_function_or_a_class():
    """A module of the same name would hide it."""
    assert {"segment", "search", "tag", "pretrain", "evaluate"} < set(scenecol.__all__)
    assert all(callable(getattr(scenecol, name)) for name in scenecol.__all__)
