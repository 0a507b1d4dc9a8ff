"""The decision view as one offline file. The extension bundles the same scripts, which are in page/."""
