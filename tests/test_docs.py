import re


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading(root):
    for page in [root / "README.md", *root.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)


def test_every_module_that_the_manual_names_exists(root):
    folders = [root, root / "lsgc_cli", root / "lsgc_cli/labelling"]
    for page in root.glob("docs/**/*.md"):
        for path in re.findall(r"`(\w+/[\w/]+\.(?:py|js))`", page.read_text("utf-8")):
            assert any((folder / path).exists() for folder in folders), (page, path)
