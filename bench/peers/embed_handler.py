import embedder


class Handler:
    def initialize(self, context):
        settings = context.model_yaml_config["handler"]
        self.model, self.bucket = embedder.Embedder(settings["model"]), settings["bucket"]

    def handle(self, data, context):
        return self.model.embed([row["body"]["inputs"] for row in data], self.bucket)
