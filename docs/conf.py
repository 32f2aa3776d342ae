project = "sklirt"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 2
exclude_patterns = ["_build"]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator",
    # scikit-learn documents these, with links that only its own manual resolves.
    "exclude-members": "get_metadata_routing,set_fit_request,set_score_request,set_output",
}
napoleon_use_ivar = True
html_theme_options = {"page_width": "1100px"}
