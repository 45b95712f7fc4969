from engine.workflows.uploads.staging import Staging as Staging
