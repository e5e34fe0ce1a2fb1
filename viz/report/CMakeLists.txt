snn_library(report SOURCES confusion.cpp histogram.cpp report.cpp LINK snn_viz)
snn_embed(snn_report report_css report.css)
snn_embed(snn_report report_html report.html)
snn_embed(snn_report report_js drawing.js curves.js weights.js confusion.js main.js)
