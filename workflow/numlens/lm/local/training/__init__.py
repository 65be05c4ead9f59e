"""Train a few weights beside a frozen model: an adapter, or an edit of one state."""
