"""Every file that harnessgen writes. `catalog` lists them."""
