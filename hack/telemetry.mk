DEMO_TOOLS += prometheus
