"""Prints a flame graph's captions and boxes, as an XML parser sees them: svg_file.py FILE."""
import json
import sys
from xml.etree import ElementTree

SPACE = {"": "http://www.w3.org/2000/svg"}

root = ElementTree.parse(sys.argv[1]).getroot()
assert {element.tag.split("}")[1] for element in root.iter()} <= {
    "svg", "style", "g", "title", "rect", "text"}
print(json.dumps({
    "captions": [text.text for text in root.findall("text", SPACE)],
    "boxes": [{"title": box.findtext("title", namespaces=SPACE),
               "fill": box.find("rect", SPACE).get("fill"),
               **{key: float(box.find("rect", SPACE).get(key)) for key in ("x", "y", "width")}}
              for box in root.findall("g", SPACE)]}))
