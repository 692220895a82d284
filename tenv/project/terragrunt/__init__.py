"""What a Terragrunt unit's files say."""
