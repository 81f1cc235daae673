"""The thin verbs that join the layers."""
