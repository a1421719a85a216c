"""What a palace holds, in forms that tests compare."""


def drawers(palace):
    return [drawer for document in palace.documents() for drawer in document.drawers]


def all_text(palace):
    return "".join(drawer.text for drawer in drawers(palace))


def sources(palace):
    return {drawer.source for drawer in drawers(palace)}
