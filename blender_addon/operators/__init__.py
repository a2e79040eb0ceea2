"""The actions. Each works from a script, and is one undo step."""
