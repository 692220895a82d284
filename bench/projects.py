"""Text that the measured projects are made of."""

RESOURCE = """\
resource "aws_instance" "web_{0}" {{
  ami           = data.aws_ami.base.id # the newest
  instance_type = var.sizes["web"]
  subnet_id     = module.network.subnets[{0}]
  tags = {{
    Name = "${{var.prefix}}-web-{0}"
    Team = "platform"
  }}
}}

"""
FILE_OF_200_LINES = "".join(map(RESOURCE.format, range(20)))
UNIT = """\
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "${get_repo_root()}/modules//app" }
"""
