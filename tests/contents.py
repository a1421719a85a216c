"""What a palace holds, in forms that tests compare."""


def drawers(palace):
    return [drawer for document in palace.documents() for drawer in document.drawers]


def all_text(palace):
    return "".join(drawer.text for drawer in drawers(palace))


def sources(palace):
    return {drawer.source for drawer in drawers(palace)}


def drawer_with(palace, words):
    (found,) = (drawer for drawer in drawers(palace) if words in drawer.text)
    return found


def files_holding(palace, word):
    files = (file for file in palace.path.rglob("*") if file.is_file())
    return [file.name for file in files if word.lower().encode() in file.read_bytes().lower()]
