"""Calls of Terragrunt, and the calls for an engine that it makes."""
